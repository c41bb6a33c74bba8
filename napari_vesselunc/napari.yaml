name: napari-vesselunc
display_name: Retinal vessel trees
categories: [Annotation, Measurement, Segmentation]
contributions:
  commands:
    - id: napari-vesselunc.widget
      title: Reconstruct and review vessel trees
      python_name: napari_vesselunc.gui.widget:VesselWidget
    - id: napari-vesselunc.sample
      title: Open the sample retina
      python_name: napari_vesselunc.gui.plugin:sample
    - id: napari-vesselunc.read
      title: Open a review, a result folder, a candidate graph or an ophthalmic DICOM file
      python_name: napari_vesselunc.gui.plugin:get_reader
    - id: napari-vesselunc.write
      title: Save a review
      python_name: napari_vesselunc.gui.plugin:write
  widgets:
    - command: napari-vesselunc.widget
      display_name: Vessel trees
  sample_data:
    - command: napari-vesselunc.sample
      key: retina
      display_name: Sample retina
  readers:
    - command: napari-vesselunc.read
      filename_patterns: ["*.vesselunc", "*.json", "*.dcm"]
      accepts_directories: true
  writers:
    - command: napari-vesselunc.write
      layer_types: [vectors]
      filename_extensions: [.vesselunc]
      display_name: Vessel review
