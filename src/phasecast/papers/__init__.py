"""The published models, a folder to each paper, with their variants."""
