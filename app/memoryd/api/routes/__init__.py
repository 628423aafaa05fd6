"""The routes, a module for each subject. They translate, call `Memory`, and translate back."""
