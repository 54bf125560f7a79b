"""Side-by-side measurements of classmark and its peers: see README.md in this folder."""
