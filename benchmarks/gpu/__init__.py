"""The sections of the GPU check, and a pretend card to run them on."""
