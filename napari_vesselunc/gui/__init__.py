"""The napari window. Only this package imports napari or Qt."""
