"""classmark assigns labels to documents."""
