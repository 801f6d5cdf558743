package apiserver

import (
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// LoadPath is where an image archive is posted. The response is the names of its images, as a JSON array.
const LoadPath = "/kinship/images"

// loadHandler is for administrators only, since a loaded image replaces what every Pod runs under that name.
func loadHandler(processes Processes) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		if processes == nil {
			WriteError(w, req, apierrors.NewBadRequest("this cluster simulates Pods, and runs no images: start it with --runtime container"))
			return
		}
		// A large archive takes longer to send than the server allows for other requests.
		if err := http.NewResponseController(w).SetReadDeadline(time.Time{}); err != nil {
			WriteError(w, req, err)
			return
		}
		names, err := processes.LoadImages(req.Context(), req.Body)
		if err != nil {
			WriteError(w, req, apierrors.NewBadRequest(err.Error()))
			return
		}
		asJSON(names).ServeHTTP(w, req)
	}
}
