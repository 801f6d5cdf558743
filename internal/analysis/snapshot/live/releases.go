package live

import (
	"context"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// readReleases reads the current records of the Helm releases in which an object has a resource policy, since only
// the stored manifest says whether Helm honours that. A record that may not be read stays without its Summary.
func (r *reader) readReleases(ctx context.Context) error {
	return each(ctx, unreadRecords(r.found.Objects, ""), func(ctx context.Context, record *snapshot.Object) error {
		whole, err := r.reread(ctx, record)
		if whole != nil {
			record.Summary = whole.Summary
		}
		return err
	})
}

// unreadRecords returns the records for readReleases, and those of one more release.
func unreadRecords(objects []*snapshot.Object, release string) (records []*snapshot.Object) {
	wanted := map[string]bool{release: release != ""}
	for _, obj := range objects {
		if obj.Annotations[snapshot.HelmPolicyAnnotation] != "" {
			wanted[obj.Annotations["meta.helm.sh/release-name"]] = true
		}
	}
	for _, obj := range objects {
		if obj.IsHelmRecord() && !obj.HasBody() && obj.Summary == nil && obj.Labels["status"] != "superseded" && wanted[obj.Labels["name"]] {
			records = append(records, obj)
		}
	}
	return records
}
