package scheduler

import "context"

func (a *attempt) dynamicResources() (hooks, *rejection) {
	if a.rt.Release().AtLeast(37) {
		return hooks{}, nil
	}
	return hooks{postFilter: func() (string, func(context.Context) error) { return "no new claims to deallocate", nil }}, nil
}
