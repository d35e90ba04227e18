"""From a photo to an outline and a skin map for each fruit."""
