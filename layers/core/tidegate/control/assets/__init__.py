"""What happens to an asset: its events are noticed, recorded, checked and announced."""
