"""What a user can ask for, and the data as those options select them. No JAX is needed."""
