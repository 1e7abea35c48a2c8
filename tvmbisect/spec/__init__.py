"""Cases and configs: their models, how they are read, and what is said when they are wrong."""
