"""The one writer of a review, with its background jobs and worklist. Knows no Qt."""
