"""Which of a model's tokens training missed: signs in their vectors, trials on the model, and one state for each."""
