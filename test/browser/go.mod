module kinship.dev/kinship/test/browser

go 1.26.0

require github.com/chromedp/chromedp v0.24.0

require (
	github.com/chromedp/cdproto v0.160.1 // indirect
	github.com/go-json-experiment/json v1.27.2 // indirect
)
