<?php
// Installs WordPress in the folder given as the argument, and fills it with what
// a small business would publish.
define('WP_INSTALLING', true);
$_SERVER['HTTP_HOST'] = 'localhost';
require $argv[1] . '/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

wp_install('Corner Bakery', 'editor', 'editor@bakery.example', true, '', bin2hex(random_bytes(12)));
kses_remove_filters();
$wp_rewrite->set_permalink_structure('/%category%/%postname%/');
create_initial_taxonomies();

$uploads = WP_CONTENT_DIR . '/uploads';
wp_mkdir_p($uploads);
foreach (['Annual Report.pdf', "Baker's Dozen (2024).pdf", 'C++ & crumbs.pdf', 'menü[1].pdf'] as $name) {
	file_put_contents("$uploads/$name", "%PDF-1.4\n%\xE2\xE3\xCF\xD3\n1 0 obj\n<<>>\nstream\n" . random_bytes(4096) . "\nendstream\nendobj\n%%EOF\n");
}
copy(ABSPATH . 'wp-admin/images/wordpress-logo.png', "$uploads/logo@2x.png");

function publish(string $type, string $title, string $content, array $more = []): int {
	// Posts with the same date would be listed in any order.
	static $day = 0;
	$day++;
	$more['post_date'] = sprintf('2024-03-%02d 09:00:00', $day);
	return wp_insert_post($more + ['post_type' => $type, 'post_title' => $title, 'post_content' => $content, 'post_status' => 'publish', 'post_author' => 1]);
}

publish('page', 'Contact', <<<HTML
	<p>Call <a href="tel:+14155550123">(415) 555-0123</a> or write to <a href="mailto:orders@bakery.example">orders@bakery.example</a>.</p>
	<p>We are at 12 Mill Lane. Pay invoices to IBAN GB82 WEST 1234 5698 7654 32.</p>
	<p>If you are in crisis, call the helpline on 1-800-273-8255.</p>
	<script type="application/ld+json">{"@context":"https://schema.org","@type":"Bakery","telephone":"+1-415-555-0123","email":"orders@bakery.example"}</script>
	HTML);

publish('page', 'Downloads', <<<HTML
	<a href="/wp-content/uploads/Annual%20Report.pdf">Report</a>
	<a href="/wp-content/uploads/Baker%27s%20Dozen%20%282024%29.pdf">Dozen</a>
	<a href="/wp-content/uploads/C%2B%2B%20%26%20crumbs.pdf">Crumbs</a>
	<a href="/wp-content/uploads/men%C3%BC%5B1%5D.pdf">Menu</a>
	<img src="/wp-content/uploads/logo%402x.png" alt="">
	<a href="/?s=rye|spelt">Search</a> <a href="/search/C%2B%2B/">Search</a> <a href="/?filter[tag]={rye}">Filter</a>
	<a href="/%40bakery">A page that is missing</a>
	HTML);

$recipes = wp_create_category('Recipes');
foreach (["Ender's loaf", 'C++ for bakers', 'Crème brûlée', 'パンの作り方', '100% rye', 'Forgot your password?'] as $title) {
	$post = publish('post', $title, "<p>All about $title. Bake at 220 °C for 35 minutes.</p>", ['post_category' => [$recipes], 'tags_input' => ['bread', $title]]);
	wp_insert_comment(['comment_post_ID' => $post, 'comment_author' => 'A reader', 'comment_content' => 'It worked.', 'comment_approved' => 1, 'comment_date' => get_post($post)->post_date]);
}
publish('post', 'For members', '<p>The starter.</p>', ['post_password' => bin2hex(random_bytes(8))]);

// WordPress works the rules out again on the next request, when all its routes are registered.
delete_option('rewrite_rules');
