"""What the labels source is made of: its three services, and the choice of product and passages."""
