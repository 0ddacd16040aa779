"""What kit/, bench/ and test/ share: programs, the built tools, and access to a device.

The kit's bundle holds only the modules that scripts/bundle.sh lists. Those use the standard
library alone, since the kit imports them on a machine with no build tree.
"""
