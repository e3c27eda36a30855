<?php
// The wp-config.php of the test site.
define('DB_HOST', '{database}');
define('DB_NAME', 'test');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_CHARSET', 'utf8mb4');
$table_prefix = 'wp_';

// The site is always reached over HTTPS, at whichever host the test uses.
$_SERVER['HTTPS'] = 'on';
define('WP_HOME', 'https://' . $_SERVER['HTTP_HOST']);
define('WP_SITEURL', WP_HOME);

define('DISABLE_WP_CRON', true);
define('AUTOMATIC_UPDATER_DISABLED', true);

require_once __DIR__ . '/wp-settings.php';
