"""Stage 2: the kernel density estimate, with its gradient and Hessian at arbitrary points."""
