"""The speed targets, each as a ratio between figures from one run. `make bench` runs this package."""
