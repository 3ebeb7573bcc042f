"""What a project says about its kernels outside their source: files, targets and variants."""
