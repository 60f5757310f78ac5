"""The stored formats of fitted models and of the online learner."""
