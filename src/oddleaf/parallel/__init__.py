"""Running independent tasks on threads or on a cluster, and reporting their progress."""
