"""The linear algebra that the curriculum, the codes and the answers share."""
