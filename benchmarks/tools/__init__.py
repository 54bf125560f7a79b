"""The classifiers of the quality suite, each behind one interface."""
