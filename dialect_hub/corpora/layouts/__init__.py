"""One module for each way that a corpus lies in a folder.

A layout has ``NAME``, ``matches(folder)`` and ``read(folder, reading)``. The first that matches
is used, so the particular ones come before the general ones.
"""

from dialect_hub.corpora.layouts import dataset_folder, dialect_folders, table_folder

LAYOUTS = (dataset_folder, table_folder, dialect_folders)
