// Package storageversionmigrator rewrites the objects that a StorageVersionMigration names.
package storageversionmigrator

import "kinship.dev/kinship/internal/reconcile"

// Register adds the controller to a runtime.
func Register(*reconcile.Runtime) {}
