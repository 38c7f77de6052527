"""Fills the kernel cache while the image is built."""

from casemate_server.formats import files
from casemate_server.service.service import Service

service = Service(None)
service.define(files.load(files.bundled("wargus")))
service.warm_up(every_preset=True)
