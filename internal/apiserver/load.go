package apiserver

import (
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// LoadPath is where an image archive is posted. The response is the names of its images, as a JSON array.
const LoadPath = "/kinship/images"

// loadHandler serves only administrators, since a loaded image replaces what every Pod runs under that name.
func loadHandler(processes Processes) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if who, _ := request.UserFrom(req.Context()); !slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
			cause := errors.New("only members of " + user.SystemPrivilegedGroup + " may load images")
			writeError(w, req, apierrors.NewForbidden(schema.GroupResource{Resource: "images"}, "", cause))
			return
		}
		if processes == nil {
			writeError(w, req, apierrors.NewBadRequest("this cluster simulates Pods, and runs no images: start it with --runtime container"))
			return
		}
		// A large archive takes longer to send than the server allows for other requests.
		if err := http.NewResponseController(w).SetReadDeadline(time.Time{}); err != nil {
			writeError(w, req, err)
			return
		}
		names, err := processes.LoadImages(req.Context(), req.Body)
		if err != nil {
			writeError(w, req, apierrors.NewBadRequest(err.Error()))
			return
		}
		asJSON(names).ServeHTTP(w, req)
	}
}
