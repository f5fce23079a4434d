"""What is planned: states, actions and rewards."""
