"""Everything that is kept on disk: the cache, finished builds, and stores that machines share."""
