"""The satpy reader `jaxa_ptree_nc`, for JAXA's gridded Himawari NetCDF files."""
