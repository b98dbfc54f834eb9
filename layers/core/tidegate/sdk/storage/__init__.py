"""`ObjectStoragePath`: files in any store that fsspec or a provider can reach."""
