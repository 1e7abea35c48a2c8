"""What the cache and its images take on disk, and making that less."""
