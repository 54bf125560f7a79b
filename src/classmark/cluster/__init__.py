"""Training and prediction on Dask workers, which run the same steps as a local build."""
