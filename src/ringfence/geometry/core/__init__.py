"""The arrays that every shape is made of."""
