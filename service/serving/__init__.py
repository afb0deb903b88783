"""The path of a prediction: loaded versions, and the batcher."""
