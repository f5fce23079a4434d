"""Methods by seeds on one network, on the same splits."""
