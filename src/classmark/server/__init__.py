"""The HTTP service: Annif's API, classmark's own, and the review page."""
