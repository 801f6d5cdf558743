package live

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// watchSeconds is when the server is asked to end a watch, so that a dead one does not last.
const watchSeconds = "300"

var errWatchEnded = errors.New("the server ended the watch at once")

// watch reports each change after a resourceVersion, and resumes for as long as it can.
func (a *api) watch(ctx context.Context, at address, withBody bool, version string, report func(watch.EventType, *snapshot.Object)) error {
	decoder := snapshot.NewDecoder(a.keep)
	for {
		began, from := time.Now(), version
		stream, err := request(a.streams, at, withBody, "PartialObjectMetadata").Param("watch", "true").Param("resourceVersion", version).
			Param("allowWatchBookmarks", "true").Param("timeoutSeconds", watchSeconds).Stream(ctx)
		if err != nil {
			return err
		}
		err = readEvents(stream, func(event watch.EventType, raw []byte) error {
			obj, err := decode(decoder, raw, at.kind)
			if err != nil {
				return err
			}
			if version = obj.ResourceVersion; event != watch.Bookmark {
				report(event, obj)
			}
			return nil
		})
		if err := errors.Join(err, stream.Close()); err != nil {
			return err
		}
		if version == from && time.Since(began) < time.Second {
			return errWatchEnded
		}
	}
}

func readEvents(stream io.Reader, handle func(watch.EventType, []byte) error) error {
	for events := jsontext.NewDecoder(stream, snapshot.Lenient); ; {
		var event struct {
			Type   watch.EventType `json:"type"`
			Object jsontext.Value  `json:"object"`
		}
		if err := json.UnmarshalDecode(events, &event); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if event.Type == watch.Error {
			failure := &apierrors.StatusError{}
			return errors.Join(failure, json.Unmarshal(event.Object, &failure.ErrStatus, snapshot.Lenient))
		}
		if err := handle(event.Type, event.Object); err != nil {
			return err
		}
	}
}
