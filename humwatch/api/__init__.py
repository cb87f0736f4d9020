"""What `import humwatch` offers above the kernels. The command line calls the same functions."""
