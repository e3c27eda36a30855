package policycache

// ForgetPublished makes the process forget what it has published, as a restart does.
func ForgetPublished() { lastPublished.Clear() }
