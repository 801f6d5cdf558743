package live

import (
	"context"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// readReleases reads the current records of the Helm releases in which an object has a resource policy, since only
// the stored manifest says whether Helm honours that. A record that may not be read stays without its Summary.
func (r *reader) readReleases(ctx context.Context) error {
	wanted := map[string]bool{}
	for _, obj := range r.found.Objects {
		if obj.Annotations[snapshot.HelmPolicyAnnotation] != "" {
			wanted[obj.Annotations["meta.helm.sh/release-name"]] = true
		}
	}
	var records []*snapshot.Object
	for _, obj := range r.found.Objects {
		if obj.IsHelmRecord() && !obj.HasBody() && obj.Labels["status"] != "superseded" && wanted[obj.Labels["name"]] {
			records = append(records, obj)
		}
	}
	return each(ctx, records, func(ctx context.Context, record *snapshot.Object) error {
		whole, err := r.reread(ctx, record)
		if whole != nil {
			record.Summary = whole.Summary
		}
		return err
	})
}
