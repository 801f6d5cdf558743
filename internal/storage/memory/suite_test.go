package memory

import (
	"context"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apiserver/pkg/storage"
	suite "k8s.io/apiserver/pkg/storage/testing"
	clocktesting "k8s.io/utils/clock/testing"
)

// leftOut names each function of the suite that is not run, and why.
var leftOut = map[string]string{
	"RunTestGetListWithErrorAggregation": "Needs etcd3's wrapper that gathers corrupt objects into one error, " +
		"for the repair of a damaged disk or a lost encryption key. Memory has neither.",
	"RunTestWatchWithUnsafeDelete": "Expects the error type that is private to the same wrapper.",
	"RunTestGetListWithoutErrorAggregation": "Expects etcd3's message for a value that a transformer, given its key, cannot decrypt. " +
		"RunTestTransformationFailure covers a list that meets an unreadable object.",
	"RunBenchmarkStoreList":       "A benchmark, not a test; bench_test.go has ours.",
	"RunBenchmarkStoreStats":      "A benchmark, not a test.",
	"RunBenchmarkWriteThroughput": "A benchmark, not a test; bench_test.go has ours.",
}

type suiteTest func(context.Context, *testing.T, *subject)

func plain(run func(context.Context, *testing.T, storage.Interface)) suiteTest {
	return func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s) }
}

func transforming(run func(context.Context, *testing.T, suite.InterfaceWithPrefixTransformer)) suiteTest {
	return func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s) }
}

func compacting(run func(context.Context, *testing.T, storage.Interface, suite.Compaction)) suiteTest {
	return func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s, s.compact) }
}

func counting(run func(context.Context, *testing.T, storage.Interface, suite.CallsValidation)) suiteTest {
	return func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, countedLists{s}, s.checkDecodes) }
}

func corrupting(run func(context.Context, testing.TB, storage.Interface, func(bool))) suiteTest {
	return func(ctx context.Context, t *testing.T, s *subject) { run(ctx, t, s, s.setUnreadable) }
}

var suiteTests = map[string]suiteTest{
	"RunTestCreateWithTTL":                                    plain(suite.RunTestCreateWithTTL),
	"RunTestCreateWithKeyExist":                               plain(suite.RunTestCreateWithKeyExist),
	"RunTestUnconditionalDelete":                              plain(suite.RunTestUnconditionalDelete),
	"RunTestConditionalDelete":                                plain(suite.RunTestConditionalDelete),
	"RunTestDeleteWithSuggestion":                             plain(suite.RunTestDeleteWithSuggestion),
	"RunTestDeleteWithSuggestionAndConflict":                  plain(suite.RunTestDeleteWithSuggestionAndConflict),
	"RunTestDeleteWithConflict":                               plain(suite.RunTestDeleteWithConflict),
	"RunTestDeleteWithSuggestionOfDeletedObject":              plain(suite.RunTestDeleteWithSuggestionOfDeletedObject),
	"RunTestValidateDeletionWithSuggestion":                   plain(suite.RunTestValidateDeletionWithSuggestion),
	"RunTestValidateDeletionWithOnlySuggestionValid":          plain(suite.RunTestValidateDeletionWithOnlySuggestionValid),
	"RunTestPreconditionalDeleteWithSuggestion":               plain(suite.RunTestPreconditionalDeleteWithSuggestion),
	"RunTestPreconditionalDeleteWithOnlySuggestionPass":       plain(suite.RunTestPreconditionalDeleteWithOnlySuggestionPass),
	"RunTestGetListRecursivePrefix":                           plain(suite.RunTestGetListRecursivePrefix),
	"RunTestGuaranteedUpdateWithTTL":                          plain(suite.RunTestGuaranteedUpdateWithTTL),
	"RunTestGuaranteedUpdateWithConflict":                     plain(suite.RunTestGuaranteedUpdateWithConflict),
	"RunTestGuaranteedUpdateWithSuggestionAndConflict":        plain(suite.RunTestGuaranteedUpdateWithSuggestionAndConflict),
	"RunTestListPaging":                                       plain(suite.RunTestListPaging),
	"RunTestNamespaceScopedList":                              plain(suite.RunTestNamespaceScopedList),
	"RunTestKeySchema":                                        plain(suite.RunTestKeySchema),
	"RunTestWatch":                                            plain(suite.RunTestWatch),
	"RunTestDeleteTriggerWatch":                               plain(suite.RunTestDeleteTriggerWatch),
	"RunTestWatchFromNonZero":                                 plain(suite.RunTestWatchFromNonZero),
	"RunTestDelayedWatchDelivery":                             plain(suite.RunTestDelayedWatchDelivery),
	"RunTestWatchContextCancel":                               plain(suite.RunTestWatchContextCancel),
	"RunTestWatcherTimeout":                                   plain(suite.RunTestWatcherTimeout),
	"RunTestWatchDeleteEventObjectHaveLatestRV":               plain(suite.RunTestWatchDeleteEventObjectHaveLatestRV),
	"RunTestWatchInitializationSignal":                        plain(suite.RunTestWatchInitializationSignal),
	"RunTestClusterScopedWatch":                               plain(suite.RunTestClusterScopedWatch),
	"RunTestNamespaceScopedWatch":                             plain(suite.RunTestNamespaceScopedWatch),
	"RunTestOptionalWatchBookmarksWithCorrectResourceVersion": plain(suite.RunTestOptionalWatchBookmarksWithCorrectResourceVersion),
	"RunSendInitialEventsBackwardCompatibility":               plain(suite.RunSendInitialEventsBackwardCompatibility),
	"RunWatchSemantics":                                       plain(suite.RunWatchSemantics),
	"RunWatchSemanticInitialEventsExtended":                   plain(suite.RunWatchSemanticInitialEventsExtended),
	"RunWatchListMatchSingle":                                 plain(suite.RunWatchListMatchSingle),

	"RunTestListResourceVersionMatch":         transforming(suite.RunTestListResourceVersionMatch),
	"RunTestGuaranteedUpdateChecksStoredData": transforming(suite.RunTestGuaranteedUpdateChecksStoredData),
	"RunTestTransformationFailure":            transforming(suite.RunTestTransformationFailure),
	"RunTestWatchError":                       transforming(suite.RunTestWatchError),
	"RunWatchErrorIsBlockingFurtherEvents":    transforming(suite.RunWatchErrorIsBlockingFurtherEvents),

	"RunTestListInconsistentContinuation": compacting(suite.RunTestListInconsistentContinuation),
	"RunTestWatchFromZero":                compacting(suite.RunTestWatchFromZero),

	"RunTestListContinuation":           counting(suite.RunTestListContinuation),
	"RunTestListPaginationRareObject":   counting(suite.RunTestListPaginationRareObject),
	"RunTestListContinuationWithFilter": counting(suite.RunTestListContinuationWithFilter),

	"RunTestDeleteExpectedTransformOrDecodeError": corrupting(suite.RunTestDeleteExpectedTransformOrDecodeError),
	"RunTestDeleteWithConflictAndMissingExpectedTransformOrDecodeError": corrupting(
		suite.RunTestDeleteWithConflictAndMissingExpectedTransformOrDecodeError),

	"RunTestDeleteWithSuggestionAndMissingExpectedTransformOrDecodeError": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestDeleteWithSuggestionAndMissingExpectedTransformOrDecodeError(ctx, t, s)
	},
	"RunTestGet": func(ctx context.Context, t *testing.T, s *subject) {
		// It gives its object a TTL of one second, which a busy machine outlasts.
		s.db.clock = clocktesting.NewFakeClock(time.Now())
		suite.RunTestGet(ctx, t, s)
	},
	"RunTestCreate": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestCreate(ctx, t, s, s.checkStoredForm)
	},
	"RunTestGuaranteedUpdate": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestGuaranteedUpdate(ctx, t, s, s.checkStoredForm)
	},
	"RunTestList": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestList(ctx, t, s, s.compact, false, nil)
	},
	"RunTestConsistentList": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestConsistentList(ctx, t, s, s.writeElsewhere, false, true, false)
	},
	"RunTestGetListNonRecursive": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestGetListNonRecursive(ctx, t, s.writeElsewhere, s)
	},
	"RunTestCompactRevision": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestCompactRevision(ctx, t, s, s.writeElsewhere, s.compact)
	},
	"RunTestStats": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestStats(ctx, t, s, s.codec.Codec, s.codec.current(), true)
	},
	"RunOptionalTestProgressNotify": func(ctx context.Context, t *testing.T, s *subject) {
		s.db.bookmarkInterval = time.Millisecond
		suite.RunOptionalTestProgressNotify(ctx, t, s, s.writeElsewhere)
	},
	"RunTestWatchDispatchBookmarkEvents": func(ctx context.Context, t *testing.T, s *subject) {
		suite.RunTestWatchDispatchBookmarkEvents(ctx, t, s, true)
	},
}

func TestStorageSuite(t *testing.T) {
	// Several of these tests wait for seconds, so they run at once, whatever -parallel is.
	var tests sync.WaitGroup
	for name, run := range suiteTests {
		test := func() { t.Run(name, func(t *testing.T) { run(t.Context(), t, newSubject(t)) }) }
		if strings.HasPrefix(name, "RunWatch") {
			test() // these set a feature gate, which only one test may do at a time
		} else {
			tests.Go(test)
		}
	}
	tests.Wait()
}

func TestEverySuiteFunctionIsRunOrLeftOut(t *testing.T) {
	pkg, err := build.Import("k8s.io/apiserver/pkg/storage/testing", ".", 0)
	must(t, err)
	declaration := regexp.MustCompile(`(?m)^func (Run\w+)\(`)
	found := 0
	for _, file := range pkg.GoFiles {
		source, err := os.ReadFile(filepath.Join(pkg.Dir, file))
		must(t, err)
		for _, match := range declaration.FindAllSubmatch(source, -1) {
			found++
			if name := string(match[1]); (suiteTests[name] == nil) == (leftOut[name] == "") {
				t.Errorf("%s must be in exactly one of suiteTests and leftOut", name)
			}
		}
	}
	if listed := len(suiteTests) + len(leftOut); listed != found {
		t.Errorf("%d functions are listed, but the suite exports %d", listed, found)
	}
}
