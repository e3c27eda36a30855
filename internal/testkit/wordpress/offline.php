<?php
// A must-use plug-in that keeps the test site off the network, and makes it
// give the same bytes each time a page is fetched.
add_filter('pre_http_request', fn() => new WP_Error('offline', 'The test site makes no requests.'));
add_filter('pre_wp_mail', '__return_false');

// Embeds carry random ids. With a fixed seed they look the same, and repeat.
mt_srand(2);
function wp_rand($min = null, $max = null) {
	return mt_rand($min ?? 0, $max ?? mt_getrandmax());
}
