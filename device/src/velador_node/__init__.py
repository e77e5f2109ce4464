"""The Velador node: sensors in, readings out over MQTT."""
