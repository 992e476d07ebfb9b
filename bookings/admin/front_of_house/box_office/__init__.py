"""The box office's pages. `routes` lists them, with the permission that each needs."""
