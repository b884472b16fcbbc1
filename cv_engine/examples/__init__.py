"""The models, strategies and simulations that the dashboard uses as examples."""
