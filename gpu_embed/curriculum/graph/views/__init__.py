"""Views of a graph. A view is a dense matrix with a row for each target node, named by how it was made."""
