reader:
  name: jaxa_ptree_nc
  short_name: JAXA P-Tree
  long_name: Himawari-8/9 AHI level 1 gridded data from JAXA's P-Tree, in NetCDF
  description: Reader for JAXA's gridded Himawari files, whole or cropped
  status: Nominal
  supports_fsspec: true
  reader: !!python/name:satpy.readers.core.yaml_reader.FileYAMLReader
  sensors: [ahi]
  group_keys: [start_time, platform_number]

file_types:
  ptree:
    file_reader: !!python/name:fireproc.scenes.plugin.handler.PTreeFileHandler
    file_patterns:
      - "NC_H{platform_number:02d}_{start_time:%Y%m%d_%H%M}_{version:3s}_FLDK.{columns:05d}_{rows:05d}.nc"

datasets:
  B01: &albedo
    {name: B01, file_key: albedo_01, wavelength: [0.45, 0.47, 0.49], file_type: ptree,
     calibration: reflectance, standard_name: toa_bidirectional_reflectance, units: "%"}
  B02: {<<: *albedo, name: B02, file_key: albedo_02, wavelength: [0.49, 0.51, 0.53]}
  B03: {<<: *albedo, name: B03, file_key: albedo_03, wavelength: [0.62, 0.64, 0.66]}
  B04: {<<: *albedo, name: B04, file_key: albedo_04, wavelength: [0.85, 0.86, 0.87]}
  B05: {<<: *albedo, name: B05, file_key: albedo_05, wavelength: [1.5, 1.6, 1.7]}
  B06: {<<: *albedo, name: B06, file_key: albedo_06, wavelength: [2.2, 2.3, 2.4]}
  B07: &temperature
    {name: B07, file_key: tbb_07, wavelength: [3.7, 3.9, 4.1], file_type: ptree,
     calibration: brightness_temperature, standard_name: toa_brightness_temperature, units: K}
  B08: {<<: *temperature, name: B08, file_key: tbb_08, wavelength: [6.0, 6.2, 6.4]}
  B09: {<<: *temperature, name: B09, file_key: tbb_09, wavelength: [6.7, 6.9, 7.1]}
  B10: {<<: *temperature, name: B10, file_key: tbb_10, wavelength: [7.1, 7.3, 7.5]}
  B11: {<<: *temperature, name: B11, file_key: tbb_11, wavelength: [8.4, 8.6, 8.8]}
  B12: {<<: *temperature, name: B12, file_key: tbb_12, wavelength: [9.4, 9.6, 9.8]}
  B13: {<<: *temperature, name: B13, file_key: tbb_13, wavelength: [10.2, 10.4, 10.6]}
  B14: {<<: *temperature, name: B14, file_key: tbb_14, wavelength: [11.0, 11.2, 11.4]}
  B15: {<<: *temperature, name: B15, file_key: tbb_15, wavelength: [12.2, 12.4, 12.6]}
  B16: {<<: *temperature, name: B16, file_key: tbb_16, wavelength: [13.1, 13.3, 13.5]}
  solar_zenith_angle: {name: solar_zenith_angle, file_key: SOZ, file_type: ptree, units: degrees}
  solar_azimuth_angle: {name: solar_azimuth_angle, file_key: SOA, file_type: ptree, units: degrees}
  satellite_zenith_angle: {name: satellite_zenith_angle, file_key: SAZ, file_type: ptree, units: degrees}
  satellite_azimuth_angle: {name: satellite_azimuth_angle, file_key: SAA, file_type: ptree, units: degrees}
