package web

import (
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
)

// policy is the Content-Security-Policy: the page may load its own files and call its own server, and nothing else.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// IsLoopback reports whether a host is this machine by its name or address alone, with no lookup.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// guard refuses cross-origin requests, and DNS rebinding: a request to another site's name that resolves to loopback.
// It accepts any port, so that SSH tunnels work.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch origin := r.Header.Get("Origin"); {
		case !IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "the Host is not a loopback address", http.StatusForbidden)
		case origin != "" && origin != "http://"+r.Host:
			http.Error(w, "the Origin is not this page", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "the token is missing or wrong: open the address that kinship printed", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func onlyReads(next http.Handler) http.Handler {
	reads := http.NewServeMux()
	reads.Handle("GET /", next)
	return reads
}
