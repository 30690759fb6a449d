// Package browser tests the page in Debian's Chromium. Run it with .ci/browser.
package browser
